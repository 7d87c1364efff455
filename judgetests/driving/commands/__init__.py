"""`judgetests scenes` and `judgetests train`."""
