# From the top of the checkout: docker build --file configs/Dockerfile --tag spanway .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY bridge bridge
COPY adapters adapters
RUN python -m venv /opt/spanway && /opt/spanway/bin/pip install --no-cache-dir '.[duckdb,redis,telemetry]'

FROM python:3.11-slim
COPY --from=build /opt/spanway /opt/spanway
RUN useradd --uid 10001 --no-create-home spanway && install --directory --owner spanway /var/lib/spanway
# The audit and the secret go under XDG_STATE_HOME when the config gives them no other place.
ENV PATH=/opt/spanway/bin:$PATH XDG_STATE_HOME=/var/lib
USER 10001
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["spanway"]
CMD ["serve", "--config", "/etc/spanway/spanway.yaml", "--http", "0.0.0.0:8000"]
