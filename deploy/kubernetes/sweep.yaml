# One sweep in four shards. The image is your agent's, with the toxiagent wheel installed in it.
# Afterwards, where the volume is mounted: toxiagent report /results/shard-* --out /results/all
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sweep-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: my-agent:latest
          command: [sh, -c]
          args:
            - >-
              shard=`expr $JOB_COMPLETION_INDEX + 1`;
              exec toxiagent sweep --seed 1 --trials 200 --shard $shard/4 --out /results/shard-$shard
              -- python agent.py
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: sweep-results}
