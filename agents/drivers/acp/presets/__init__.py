"""What Swarmweb knows of particular agents: how to make each one ask, and how to read what it reports."""
