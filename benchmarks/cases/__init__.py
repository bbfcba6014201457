"""What is compared with what, by subject."""
