"""`gl.capture`: record a function's commands, and issue them again without its Python.

captured.py decides whether a call is recorded or replayed. recording.py writes the commands down
with their memory numbered, and plan.py turns that into something quick to run.
"""
