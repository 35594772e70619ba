FROM python:3.11-slim AS build
RUN python -m venv /opt/spinscan
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY shared shared
COPY services services
RUN /opt/spinscan/bin/pip install --no-cache-dir -c constraints.txt '.[step]'
# numba ties a kernel to its source file's time, and image layers keep only whole seconds.
WORKDIR /opt/spinscan/lib/python3.11/site-packages/spinscan
RUN find . -name '*.py' -exec touch -d @1700000000 {} + && /opt/spinscan/bin/python -m compileall -q "$PWD"

FROM python:3.11-slim
# Kernels are compiled for this processor family, not for the machine that builds. On Arm, pass `generic`.
ARG CPU=x86-64-v3
ENV PATH=/opt/spinscan/bin:$PATH \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    SPINSCAN_CACHE_DIR=/var/cache/spinscan \
    SPINSCAN_DATA_DIR=/data \
    SPINSCAN_HEARTBEAT_FILE=/tmp/heartbeat \
    SPINSCAN_HOST=0.0.0.0 \
    SPINSCAN_LOG_LEVEL=INFO
RUN useradd --uid 10001 --create-home spinscan \
    && install -d -o spinscan -g spinscan /data /var/cache/spinscan
COPY --from=build /opt/spinscan /opt/spinscan
USER 10001
RUN spinscan compile
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["spinscan"]
CMD ["serve"]
