rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m

tests:
  # All is well for five minutes, and then everything goes wrong.
  - interval: 1m
    input_series:
      - { series: 'up{job="evenkeel"}', values: 1x5 0x30 }
      - { series: 'up{job="another"}', values: 0x35 }
      - { series: "evenkeel_ready", values: 1x5 0x30 }
      - { series: 'evenkeel_workers{consumer="a"}', values: 1x5 0x30 }
      - { series: 'evenkeel_lag_events{consumer="a"}', values: 0x5 20000x30 }
      - { series: 'evenkeel_events_total{consumer="a",outcome="applied"}', values: 0+9x5 45x30 }
      - { series: 'evenkeel_lag_events{consumer="busy"}', values: 50x35 }
      - { series: 'evenkeel_events_total{consumer="busy",outcome="applied"}', values: 0+9x35 }
      - { series: 'evenkeel_events_total{consumer="busy",outcome="conflict"}', values: 0x5 0+1x30 }
      - { series: 'evenkeel_parked_oldest_seconds{reason="gap",instance="1"}', values: 20x5 0+60x30 }
      - { series: 'evenkeel_parked_oldest_seconds{reason="gap",instance="2"}', values: 20x5 0+60x30 }
      - { series: 'evenkeel_parked_oldest_seconds{reason="throttled"}', values: 900x35 }
      - { series: 'evenkeel_ingested_to_processed_seconds_bucket{le="30"}', values: 0+9x5 45x30 }
      - { series: 'evenkeel_ingested_to_processed_seconds_bucket{le="60"}', values: 0+9x35 }
      - { series: 'evenkeel_ingested_to_processed_seconds_bucket{le="+Inf"}', values: 0+9x35 }
      - { series: 'evenkeel_effects{state="failed"}', values: 0x5 1x30 }
      - { series: 'evenkeel_replays{state="failed"}', values: 0x5 1x30 }
      - { series: 'evenkeel_http_responses_total{status="202"}', values: 0+600x35 }
      - { series: 'evenkeel_http_responses_total{status="503"}', values: 0x5 0+60x30 }
      - { series: 'evenkeel_alerts{kind="stalled"}', values: _x6 1x30 }
      - { series: 'evenkeel_alerts{kind="negative-stock"}', values: _x6 1x30 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="EvenkeelDown"}', value: 1 }
          - { labels: '{alertname="EvenkeelNotReady"}', value: 1 }
          - { labels: '{alertname="EvenkeelNoWorker"}', value: 1 }
          - { labels: '{alertname="EvenkeelReadingStopped"}', value: 1 }
          - { labels: '{alertname="EvenkeelLagging"}', value: 1 }
          - { labels: '{alertname="EvenkeelNoProgress"}', value: 1 }
          - { labels: '{alertname="EvenkeelKeyStuck"}', value: 1 }
          - { labels: '{alertname="EvenkeelSlow"}', value: 1 }
          - { labels: '{alertname="EvenkeelEventsSetAside"}', value: 1 }
          - { labels: '{alertname="EvenkeelEffectsFailed"}', value: 1 }
          - { labels: '{alertname="EvenkeelReplayFailed"}', value: 1 }
          - { labels: '{alertname="EvenkeelRequestsTurnedAway"}', value: 1 }
          - { labels: '{alertname="EvenkeelAlert"}', value: 1 }
