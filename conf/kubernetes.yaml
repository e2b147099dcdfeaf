# The collector on Kubernetes. See docs/collector.md.
#
# Build an image with Python 3.10 or later and `pip install 'spark-atlas-bridge[server]'`. For a spool on
# S3 or HDFS it also needs Java and that file system's jars. Then make the two secrets:
#
#   kubectl create secret generic lineage --from-file=write.token --from-file=read.token \
#       --from-file=atlas.password
#   kubectl create secret tls lineage-tls --cert=tls.crt --key=tls.key
#
# Jobs get spark.atlas.collector=https://lineage.NAMESPACE.svc:21080 and a secret with only write.token.
apiVersion: v1
kind: Service
metadata:
  name: lineage
spec:
  selector:
    app: lineage
  ports:
    - name: https
      port: 21080
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lineage
spec:
  serviceName: lineage
  replicas: 1 # there is one writer; drivers spool while it is away
  selector:
    matchLabels:
      app: lineage
  template:
    metadata:
      labels:
        app: lineage
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/scheme: https
        prometheus.io/port: "21080"
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: collector
          image: registry.example.com/spark-atlas-bridge:latest
          command:
            - spark-atlas-bridge
            - serve
            - --host=0.0.0.0
            - --port=21080
            - --allow-host=lineage.example.com
            - --store=/data/lineage.db
            - --write-token-file=/secrets/write.token
            - --read-token-file=/secrets/read.token
            - --tls-cert-file=/tls/tls.crt
            - --tls-key-file=/tls/tls.key
            - --url=https://atlas.example.com:21443
            - --user=spark
            - --password-file=/secrets/atlas.password
            - --spool=s3a://example-bucket/lineage-spool
          env:
            - name: HOME
              value: /tmp
          ports:
            - containerPort: 21080
          # /health fails while the store does, which a restart would not mend.
          readinessProbe:
            httpGet: { path: /health, port: 21080, scheme: HTTPS }
          startupProbe: # the first start after an upgrade converts the store
            tcpSocket: { port: 21080 }
            failureThreshold: 360
            periodSeconds: 5
          livenessProbe:
            tcpSocket: { port: 21080 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1536Mi } # with room for the JVM that drains the spool
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: tls, mountPath: /tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret: { secretName: lineage }
        - name: tls
          secret: { secretName: lineage-tls }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce] # a block volume, not NFS
        resources:
          requests:
            storage: 20Gi
