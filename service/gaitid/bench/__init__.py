"""`gaitid bench`: this service beside what a user would write without it."""
