"""Methods that learn Q values."""
