"""What `judgetests init` proposes: columns, scale, judge and thresholds."""
