"""From a student's text to a verdict: the problem, its cases, and the judge."""
