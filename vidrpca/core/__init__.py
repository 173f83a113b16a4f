"""The types, settings and machine facts that every layer shares."""
