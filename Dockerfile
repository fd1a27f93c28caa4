FROM python:3.11-slim

# Hugging Face runs the container as uid 1000, which needs a name and a home.
RUN useradd --create-home --uid 1000 user
USER user
ENV HOME=/home/user PATH=/home/user/.local/bin:$PATH PYTHONUNBUFFERED=1
WORKDIR /home/user/app

# PyTorch's CPU build first: the one on PyPI brings 5 GB of CUDA with it.
COPY --chown=user requirements.txt ./
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu $(grep '^torch' requirements.txt)
RUN pip install --no-cache-dir -r requirements.txt

COPY --chown=user app.py cli.py digitlab.py LICENSE ./
COPY --chown=user .streamlit/config.toml .streamlit/
COPY --chown=user assets assets
COPY --chown=user core core
COPY --chown=user pages pages
COPY --chown=user training training

EXPOSE 7860
HEALTHCHECK --start-period=30s CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://localhost:7860/_stcore/health', timeout=5)"]
CMD ["python", "cli.py", "app", "--server.address=0.0.0.0", "--server.port=7860", "--server.headless=true"]
