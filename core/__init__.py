"""Everything that is neither Streamlit nor PyTorch."""
