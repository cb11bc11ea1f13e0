# One image for both roles: `driftmeans api` and `driftmeans worker`.
FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements.txt ./
RUN pip install -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY driftmeans driftmeans
COPY service service
COPY worker worker
RUN pip install --no-deps . && pip check

# Kernels are compiled for the CPU that runs them, so that happens at the first start, into .cache.
RUN useradd --create-home --uid 10001 driftmeans \
    && install -d -o driftmeans /home/driftmeans/.cache /data
USER 10001
WORKDIR /home/driftmeans

EXPOSE 8000
ENTRYPOINT ["driftmeans"]
CMD ["api", "--host", "0.0.0.0"]
