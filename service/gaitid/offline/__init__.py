"""The commands that make and measure models. The service imports none of them."""
