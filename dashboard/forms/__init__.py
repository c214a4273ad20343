"""What people type, checked by the schemas that the actions use."""
