# Every process reports the whole store's figures, so these rules take the maximum over a job's processes.
# Give each store a job of its own, whose name starts with evenkeel.
groups:
  - name: evenkeel
    rules:
      - alert: EvenkeelDown
        expr: up{job=~"evenkeel.*"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. It is down, or has lost its database."

      - alert: EvenkeelNotReady
        expr: evenkeel_ready == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot read its database or Kafka. Its log has the cause."

      - alert: EvenkeelNoWorker
        expr: max by (job, consumer) (evenkeel_workers) == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "No process runs consumer {{ $labels.consumer }}."

      - alert: EvenkeelReadingStopped
        expr: max by (job, consumer, kind) (evenkeel_alerts{kind=~"stalled|lost-records"}) > 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "Consumer {{ $labels.consumer }} cannot read on ({{ $labels.kind }}). The console's overview says why."

      - alert: EvenkeelLagging
        expr: max by (job, consumer) (evenkeel_lag_events) > 10000
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "Consumer {{ $labels.consumer }} has been over 10,000 events behind for 10 minutes."

      - alert: EvenkeelNoProgress
        expr: |
          max by (job, consumer) (min_over_time(evenkeel_lag_events[5m])) > 0
          and max by (job, consumer) (changes(evenkeel_events_total[5m])) == 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "Consumer {{ $labels.consumer }} has events waiting, and settles none."

      - alert: EvenkeelKeyStuck
        expr: max by (job, consumer, reason) (evenkeel_parked_oldest_seconds{reason!="throttled"}) > 300
        labels: { severity: page }
        annotations:
          summary: "A key of {{ $labels.consumer }} has been parked as {{ $labels.reason }} for over 5 minutes."

      - alert: EvenkeelSlow
        expr: |
          histogram_quantile(0.99, max by (job, consumer, le) (rate(evenkeel_ingested_to_processed_seconds_bucket[5m]))) > 30
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "Over 1% of the events of {{ $labels.consumer }} take more than 30 s from ingested to processed."

      - alert: EvenkeelEventsSetAside
        expr: max by (job, consumer, outcome) (increase(evenkeel_events_total{outcome=~"conflict|dead-letter"}[15m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: "Consumer {{ $labels.consumer }} has kept events without applying them: {{ $labels.outcome }}."

      - alert: EvenkeelEffectsFailed
        expr: max by (job, effect) (evenkeel_effects{state="failed"}) > 0
        labels: { severity: page }
        annotations:
          summary: "Effects named {{ $labels.effect }} have failed their last attempt."

      - alert: EvenkeelReplayFailed
        expr: max by (job, consumer) (evenkeel_replays{state="failed"}) > 0
        labels: { severity: ticket }
        annotations:
          summary: "A replay of {{ $labels.consumer }} has failed."

      - alert: EvenkeelRequestsTurnedAway
        expr: sum by (job, instance) (rate(evenkeel_http_responses_total{status=~"429|5.."}[5m])) > 0.1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} keeps answering 429 or 5xx."

      # All that no rule above covers, an app's own alerts too.
      - alert: EvenkeelAlert
        expr: max by (job, consumer, kind) (evenkeel_alerts{kind!~"gap|reset|failed|conflict|dead-letter|effect-failed|stalled|lost-records"}) > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "Consumer {{ $labels.consumer }} has an open alert: {{ $labels.kind }}."
