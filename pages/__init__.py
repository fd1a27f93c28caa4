"""The Streamlit pages: layout only."""
