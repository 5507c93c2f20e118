# SPDX-License-Identifier: GPL-2.0
#
# For promtool test rules. Each alert has a case that fires, beside the nearest ones that must not.

rule_files:
  - ../../tools/packaging/metrics/alerts.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'ktau_thread_seconds_total{instance="n1",program="crowded",state="user"}', values: 0+30x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="crowded",state="runnable"}', values: 0+6x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="crowded",state="preempted"}', values: 0+6x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="crowded",state="blocked"}', values: 0+600x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="busy",state="user"}', values: 0+600x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="busy",state="preempted"}', values: 0+30x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="busy",state="throttled"}', values: 0+3x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="quiet",state="user"}', values: 0+1x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="quiet",state="runnable"}', values: 0+1x20}
      - {series: 'ktau_thread_seconds_total{instance="n1",program="capped",state="throttled"}', values: 0+30x20}
      - {series: 'ktau_wait_seconds_total{instance="n1",program="db",reason="disk",idle="false"}', values: 0+45x20}
      - {series: 'ktau_wait_seconds_total{instance="n1",program="db",reason="memory",idle="false"}', values: 0+6x20}
      - {series: 'ktau_wait_seconds_total{instance="n1",program="db",reason="poll",idle="true"}', values: 0+600x20}
    alert_rule_test:
      - {alertname: KtauWaitingForCpu, eval_time: 8m}
      - alertname: KtauWaitingForCpu
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: n1, program: crowded, severity: warning}
            exp_annotations:
              summary: crowded on n1 waits for a CPU
              description: >-
                For over a quarter of the time that it could run, it has no CPU.
                ktau_culprit_seconds_total tells who has.
      - alertname: KtauThrottled
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: n1, program: capped, severity: warning}
            exp_annotations:
              summary: capped on n1 is held back by a CPU quota
              description: On average 0.50 of its threads are throttled. ktau_culprit_seconds_total names the cgroup.
      - alertname: KtauLongWaits
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: n1, program: db, reason: disk, severity: warning}
            exp_annotations:
              summary: 'db on n1 waits: disk'
              description: On average 0.75 of its threads wait for that. ktau report names the files and the stacks.

  - interval: 1m
    input_series:
      - {series: 'ktau_running{instance="n1",file="well.prom"}', values: 1x20}
      - {series: 'ktau_running{instance="n1",file="killed.prom"}', values: 1x20}
      - {series: 'ktau_running{instance="n1",file="hourly.prom"}', values: 1x20}
      - {series: 'ktau_running{instance="n1",file="ended.prom"}', values: 0x20}
      - {series: 'ktau_running{instance="n1",file="blind.prom"}', values: 1x20}
      - {series: 'ktau_last_update_timestamp_seconds{instance="n1",file="well.prom"}', values: 0+60x20}
      - {series: 'ktau_last_update_timestamp_seconds{instance="n1",file="killed.prom"}', values: 0x20}
      - {series: 'ktau_last_update_timestamp_seconds{instance="n1",file="hourly.prom"}', values: 0x20}
      - {series: 'ktau_last_update_timestamp_seconds{instance="n1",file="ended.prom"}', values: 0x20}
      - {series: 'ktau_interval_seconds{instance="n1",file="well.prom"}', values: 1x20}
      - {series: 'ktau_interval_seconds{instance="n1",file="killed.prom"}', values: 1x20}
      - {series: 'ktau_interval_seconds{instance="n1",file="hourly.prom"}', values: 3600x20}
      - {series: 'ktau_interval_seconds{instance="n1",file="ended.prom"}', values: 1x20}
      - {series: 'ktau_kernel_data{instance="n1",file="well.prom"}', values: 1x20}
      - {series: 'ktau_kernel_data{instance="n1",file="ended.prom"}', values: 0x20}
      - {series: 'ktau_kernel_data{instance="n1",file="blind.prom"}', values: 0x20}
      - {series: 'ktau_lost_total{instance="n1",file="well.prom",cause="paths"}', values: 0+5x20}
      - {series: 'ktau_lost_total{instance="n1",file="well.prom",cause="threads"}', values: 0 0 0 3x17}
    alert_rule_test:
      - alertname: KtauThreadsMissed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: n1, file: well.prom, cause: threads, severity: warning}
            exp_annotations:
              summary: The watcher of well.prom on n1 misses threads
              description: Its figures are too small. ktau report says why.
      - {alertname: KtauThreadsMissed, eval_time: 18m}
      - alertname: KtauMetricsStale
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: n1, file: killed.prom, severity: warning}
            exp_annotations:
              summary: killed.prom on n1 is no longer updated
              description: Its watcher was killed, or cannot write the file. Restart the watcher, or remove the file.
      - alertname: KtauNoKernelData
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: n1, file: blind.prom, severity: warning}
            exp_annotations:
              summary: The watcher of blind.prom on n1 cannot use the module
              description: It has no figures for the threads. ktau doctor says why.
