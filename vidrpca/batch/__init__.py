"""Many clips, with stored records and a summary."""
