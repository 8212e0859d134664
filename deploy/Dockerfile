# From the repository's root: docker build -f deploy/Dockerfile -t tsedge .
FROM python:3.11-slim
COPY . /src
RUN python3 -m venv /opt/tsedge && /opt/tsedge/bin/pip install --no-cache-dir "/src[serial,mqtt]"
RUN useradd --system --uid 10001 --groups dialout tsedge
USER tsedge
ENTRYPOINT ["/opt/tsedge/bin/tsedge"]
CMD ["stream", "/model/model.stream.onnx", "-"]
