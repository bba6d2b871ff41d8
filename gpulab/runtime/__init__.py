"""From a device to a launched kernel. Nothing here knows about gradients.

kernel.py and transfer.py turn calls into the plain data of commands.py. stream.py passes each
command to execute.py, unless a tool has stepped in. queue.py collects the work, and encoder.py
hands it to wgpu on the thread of worker.py.
"""
