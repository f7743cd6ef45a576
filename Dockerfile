# The service, by default. `--target trainer` gives the image that runs the console's training jobs.
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/overtone
RUN /opt/overtone/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM build AS build-trainer
RUN /opt/overtone/bin/pip install --no-cache-dir --constraint constraints.txt ".[train]"

FROM python:3.11-slim-bookworm AS runtime
RUN useradd --uid 10001 --no-create-home overtone && install -d -o overtone /data
# The store and the SQLite file default to the working folder. Off loopback, callers need a key.
ENV PATH=/opt/overtone/bin:$PATH OVERTONE_HOST=0.0.0.0 OPENBLAS_NUM_THREADS=1
USER 10001
WORKDIR /data
VOLUME /data

FROM runtime AS trainer
COPY --from=build-trainer /opt/overtone /opt/overtone
CMD ["overtone", "trainer"]

FROM runtime
COPY --from=build /opt/overtone /opt/overtone
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=8s --start-period=15s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('OVERTONE_PORT', 8000))); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["overtone", "serve"]
