# A master with a volume, and workers to scale. docs/howto/containers.md has the steps.
# Set the two `image` lines to where you pushed the image of deploy/containers/Dockerfile.
apiVersion: v1
kind: Namespace
metadata:
  name: specular
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: Service
metadata:
  name: master
  namespace: specular
spec:
  type: ClusterIP
  selector: {app: specular-master}
  ports:
    - {name: workers, port: 7700}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: master
  namespace: specular
spec:
  # A campaign has one writer.
  replicas: 1
  serviceName: master
  selector:
    matchLabels: {app: specular-master}
  template:
    metadata:
      labels: {app: specular-master}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the tokens and the key to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: master
          image: specular:0.1.0
          args: [master, mruby, --dir, /data/specular-out, --listen, "0.0.0.0:7700",
                 --advertise, "master.specular.svc:7700"]
          ports:
            - {name: workers, containerPort: 7700}
          readinessProbe:
            tcpSocket: {port: workers}
          resources:
            requests: {cpu: "1", memory: 1Gi}
          # The root stays writable for the cache in $HOME, which has the image's builds.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        # A block volume: the master refuses NFS and its like.
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workers
  namespace: specular
spec:
  # No `replicas`, so that applying this again keeps what `kubectl scale` set.
  selector:
    matchLabels: {app: specular-worker}
  template:
    metadata:
      labels: {app: specular-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Time to send the last finds.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: specular:0.1.0
          args: [worker, --join, /etc/specular/join.conf, --jobs, $(JOBS), --wait, 1d]
          env:
            # A request is no quota, so the worker would take all of the node's cores.
            - name: JOBS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            - {name: XDG_CACHE_HOME, value: /cache}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 5Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: join, mountPath: /etc/specular, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: join
          secret: {secretName: join, defaultMode: 0440}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: master
  namespace: specular
spec:
  podSelector:
    matchLabels: {app: specular-master}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: specular-worker}
      ports:
        - port: 7700
---
# Workers take no connection, and reach only the master and name servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workers
  namespace: specular
spec:
  podSelector:
    matchLabels: {app: specular-worker}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: specular-master}
      ports:
        - port: 7700
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
