# Any machine of the test cluster. The context holds slurm.conf and tunemq.deb.
ARG BASE
FROM ${BASE}
RUN apt-get -qq update \
    && apt-get -qq install --no-install-recommends munge slurm-client slurmctld slurmd redis-server
COPY tunemq.deb /tmp/
RUN apt-get -qq install --no-install-recommends /tmp/tunemq.deb
COPY slurm.conf /etc/slurm/
