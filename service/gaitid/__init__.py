"""A REST service that identifies people by their walk."""
