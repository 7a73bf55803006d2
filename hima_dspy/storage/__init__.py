"""What is written to disk: each kind of file and its version, caches, tables, users' YAML, and where it all lies."""
