"""Test answers that are written out, in a module for each lesson that has them here.

Importing this package adds them to the tables of exercise_answers.py and exercise_methods.py.
"""

import importlib
import pkgutil

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
