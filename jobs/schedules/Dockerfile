# From the repository's root: docker build -f jobs/schedules/Dockerfile -t dreamlog:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path jobs --root /installed

# Most evaluators are Python. Add a task's folder and its packages in an image that starts from this one.
FROM python:3.13-slim-bookworm
COPY --from=build /installed/bin/ /usr/local/bin/
RUN useradd --create-home --uid 10001 dreamlog
USER 10001
WORKDIR /home/dreamlog
ENTRYPOINT ["dreamlog"]
CMD ["--help"]
