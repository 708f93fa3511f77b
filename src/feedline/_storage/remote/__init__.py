"""Objects in S3, in Google Cloud Storage and behind HTTP."""
