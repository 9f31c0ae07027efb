# `docker build .` makes the CPU image, and `docker build --target gpu .` the one for NVIDIA GPUs.

FROM python:3.13-slim AS base
# libgomp1 is the OpenMP runtime, which LightGBM's and numba's wheels expect the system to have.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home ripplecast \
    && install -d -o ripplecast -g ripplecast /data /var/cache/numba
RUN --mount=type=bind,target=/src --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /src/constraints.txt /src
# numba would cache beside the installed code, where this user cannot write.
ENV NUMBA_CACHE_DIR=/var/cache/numba PYTHONUNBUFFERED=1
# `feed` keeps its cursors here, so one volume holds everything that must outlive the container.
ENV XDG_STATE_HOME=/data
USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["ripplecast"]
CMD ["serve", "--data", "/data", "--host", "0.0.0.0", "--port", "8000"]

# With PyTorch, the predictor trains TWCRN by itself. CUDA and cuDNN come as wheels, so the host supplies only the driver.
FROM base AS gpu
USER root
RUN --mount=type=bind,target=/src --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /src/constraints.txt "/src[torch]" "onnxruntime-gpu[cuda,cudnn]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

# The last stage is the default.
FROM base AS cpu
