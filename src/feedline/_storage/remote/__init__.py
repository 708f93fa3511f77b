"""Objects in S3, in Google Cloud Storage and behind HTTP.

- `settings` are the environment's limits on connections, attempts and time.
- `aws` and `gcs` find an endpoint and credentials as each cloud's own tools do, and `stores` opens
  obstore's clients with them.
- `objects` makes the calls, and `faults` says why one failed.
- `requests` runs calls on threads and repeats them, after any wait that `throttling` was asked for.
- `stream` is a file over an object.
"""
