# Warm runners in office hours and few at night, for every pool of the namespace that has the label.
# A scale set from the paddock-runners chart has a policy of its own: give it these settings as the
# chart's `policy`, or set `policy.create: false`.
apiVersion: paddock.run/v1alpha1
kind: RunnerPolicy
metadata:
  name: office-hours
spec:
  poolSelector:
    matchLabels:
      team: web
  protectBusyRunners: true
  timetable:
    timeZone: Europe/Berlin
    windows:
      - {name: holidays, firstDate: "2027-12-24", lastDate: "2028-01-02", minRunners: 0}
      - {name: office, days: [Mon-Fri], start: "08:00", end: "18:00", minRunners: 5, maxRunners: 100}
      - {name: night, start: "22:00", end: "06:00", maxRunners: 10}
  capacity:
    fitToCluster: true
  keepFailedPods:
    ttl: 1h
