"""Every write, one file per subject.

A function that takes an actor is an action: it locks the team, checks authority and may raise a refusal. The others
are steps that actions share, and their caller holds the lock.
"""
