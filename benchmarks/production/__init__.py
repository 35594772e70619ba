"""What an operator may count on. Run each from benchmarks/ as: python -m production.NAME"""
