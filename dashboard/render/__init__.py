"""The only place where HTML is marked safe. Each function takes untrusted text."""
