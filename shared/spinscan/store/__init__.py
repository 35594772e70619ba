"""What outlives Redis: files, libraries and the stack cache."""
