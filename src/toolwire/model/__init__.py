"""A model's files, its chat template, and the format that the two show."""
