# Three members of a Lockstep cluster, for Kubernetes 1.31 or later. See docs/operating.md.
apiVersion: v1
kind: Service
metadata:
  name: lockstep
spec:
  clusterIP: None
  # Members must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector:
    app: lockstep
  ports:
    - name: lockstep
      port: 9001
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lockstep
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: lockstep
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lockstep
spec:
  serviceName: lockstep
  replicas: 3
  # A pod's ordinal is its member id, and those begin at 1.
  ordinals:
    start: 1
  # A cluster is founded only when all its members are up. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: lockstep
  template:
    metadata:
      labels:
        app: lockstep
    spec:
      # Service links are variables such as LOCKSTEP_PORT, which could be taken for flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # After SIGTERM a member hands over and takes a snapshot. Allow for your largest.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: lockstep
      containers:
        - name: node
          # Its entry point is your service's binary, built on cli.Main.
          image: myservice:1
          args: [node]
          env:
            - name: LOCKSTEP_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: LOCKSTEP_MEMBERS
              value: >-
                1=lockstep-1.lockstep.$(NAMESPACE).svc:9001,
                2=lockstep-2.lockstep.$(NAMESPACE).svc:9001,
                3=lockstep-3.lockstep.$(NAMESPACE).svc:9001
            - name: LOCKSTEP_LISTEN
              value: ":9001"
            - name: LOCKSTEP_DIR
              value: /data/member
            - name: LOCKSTEP_TLS
              value: /tls/member-$(LOCKSTEP_ID).pem
            - name: LOCKSTEP_LOG_JSON
              value: "true"
            # Network volumes stall for longer than local disks.
            - name: LOCKSTEP_ELECTION_TIMEOUT
              value: 1s
          ports:
            - name: lockstep
              containerPort: 9001
          # A node answers nothing while it loads a restored backup.
          startupProbe:
            httpGet: {path: /healthz, port: lockstep, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: lockstep, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: lockstep, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          # Allow for twice the service's state, which a rebuild holds for a moment.
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: lockstep-tls
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
