"""The database, the blobs, and the bell that tells processes of a change."""
