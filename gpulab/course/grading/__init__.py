"""From a class's submissions to grades and feedback. No student's Python is ever run.

roster.py finds the students, with platforms.py and listing.py. grader.py has each one's notebooks
read (reading.py, submissions.py) and their answers judged (marks.py), inside the processes of
workers.py. sheets.py and feedback.py write up the results.
"""
