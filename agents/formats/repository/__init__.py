"""What a repository already says to agents. There is one reader for each format, and `reading.py` calls them all."""
