FROM python:3.11-slim
WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir '.[s3]' \
    && useradd --create-home workbench \
    && install -d -o workbench -m 700 /data
USER workbench
WORKDIR /data
ENV WORKBENCH_HOME=/data HF_HOME=/data/models
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["workbench"]
CMD ["serve", "--host", "0.0.0.0"]
