# The example agent of compose.yaml.
ARG PYTHON_IMAGE=python:3.12-slim

FROM ${PYTHON_IMAGE}
RUN pip install --no-cache-dir openai
COPY ask.py /ask.py
USER 10001
ENTRYPOINT ["python", "-u", "/ask.py"]
