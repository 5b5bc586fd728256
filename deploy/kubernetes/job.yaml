# A driver. Change the image and the arguments. It and its executors meet the "restricted" Pod Security Standard.
apiVersion: batch/v1
kind: Job
metadata:
  name: firesteel
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      annotations:
        # What executor Pods are based on. Volumes that tasks read or write go here, as well as in the driver's Pod.
        executor-template: |
          spec:
            containers:
              - name: executor
    spec:
      serviceAccountName: firesteel-driver
      restartPolicy: Never
      # As process 1, the driver would ignore SIGTERM and hold up the Job's deletion.
      shareProcessNamespace: true
      # A Service called firesteel-ui would set FIRESTEEL_UI_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: driver
          image: registry.example.com/word-count:1
          args: [/etc/passwd]
          env:
            - {name: FIRESTEEL_MASTER, value: k8s}
            - {name: FIRESTEEL_K8S_EXECUTORS, value: "2"}
            - {name: FIRESTEEL_EXECUTOR_CORES, value: "1"}
            - {name: FIRESTEEL_K8S_MEMORY_LIMIT, value: 2GiB}
            - {name: FIRESTEEL_K8S_POD_TEMPLATE, value: /etc/firesteel/executor.yaml}
            - {name: FIRESTEEL_K8S_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: FIRESTEEL_LOCAL_DIRS, value: /scratch}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: executor-template, mountPath: /etc/firesteel}
      volumes:
        - name: scratch
          emptyDir: {}
        - name: executor-template
          downwardAPI:
            items:
              - {path: executor.yaml, fieldRef: {fieldPath: "metadata.annotations['executor-template']"}}
