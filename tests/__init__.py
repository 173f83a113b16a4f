"""Run them with `python3 scripts/bootstrap.py test`."""
