"""What a format is, its JSON form, the writer and the catalog."""
