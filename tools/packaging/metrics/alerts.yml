# SPDX-License-Identifier: MIT
#
# Prometheus's alert rules for the metrics of ktau run and ktau attach. Copy them, and fit the
# thresholds to your service. A rate of seconds is a number of threads: 0.5 is one thread half the time.

groups:
  - name: ktau
    rules:
      - alert: KtauWaitingForCpu
        expr: |
          sum without (state) (rate(ktau_thread_seconds_total{state=~"runnable|preempted"}[5m])) > 0.1
          >
          sum without (state) (rate(ktau_thread_seconds_total{state!~"blocked|throttled"}[5m])) / 4
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.program }} on {{ $labels.instance }} waits for a CPU'
          description: >-
            For over a quarter of the time that it could run, it has no CPU.
            ktau_culprit_seconds_total tells who has.

      - alert: KtauThrottled
        expr: sum without (state) (rate(ktau_thread_seconds_total{state="throttled"}[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.program }} on {{ $labels.instance }} is held back by a CPU quota'
          description: >-
            On average {{ $value | printf "%.2f" }} of its threads are throttled.
            ktau_culprit_seconds_total names the cgroup.

      - alert: KtauLongWaits
        expr: sum without (idle) (rate(ktau_wait_seconds_total{reason=~"disk|memory|kernel-lock"}[5m])) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.program }} on {{ $labels.instance }} waits: {{ $labels.reason }}'
          description: >-
            On average {{ $value | printf "%.2f" }} of its threads wait for that.
            ktau report names the files and the stacks.

      - alert: KtauThreadsMissed
        expr: increase(ktau_lost_total{cause=~"threads|totals"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: 'The watcher of {{ $labels.file }} on {{ $labels.instance }} misses threads'
          description: Its figures are too small. ktau report says why.

      - alert: KtauMetricsStale
        expr: time() - ktau_last_update_timestamp_seconds > 120 + 2 * ktau_interval_seconds and ktau_running == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.file }} on {{ $labels.instance }} is no longer updated'
          description: Its watcher was killed, or cannot write the file. Restart the watcher, or remove the file.

      - alert: KtauNoKernelData
        expr: ktau_kernel_data == 0 and ktau_running == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The watcher of {{ $labels.file }} on {{ $labels.instance }} cannot use the module'
          description: It has no figures for the threads. ktau doctor says why.
