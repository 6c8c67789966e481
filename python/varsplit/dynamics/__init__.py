"""The domain-shift study.

Each folder imports only those after it: study, monitoring, forecasting, simulation, records.
"""
