"""Progressive JPEG."""
