"""Streamlit pieces that pages share, and the JavaScript behind them."""
