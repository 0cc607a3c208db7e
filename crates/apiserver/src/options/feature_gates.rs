//! `--feature-gates`. Keelson is Kubernetes 1.34 with the default of every gate, so none can change the API.

use clap::{Arg, ArgAction};

use super::flags::boolean;

pub(super) const FLAG: &str = "feature-gates";

const ON: &str = "\
    APIResponseCompression APIServerIdentity APIServerTracing AggregatedDiscoveryRemoveBetaType \
    AllowParsingUserUIDFromCertAuth AnonymousAuthConfigurableEndpoints AnyVolumeDataSource \
    AuthorizeNodeWithSelectors AuthorizeWithSelectors CPUManagerPolicyOptions CRDValidationRatcheting \
    CSIMigrationPortworx ComponentSLIs CronJobsScheduledAnnotation CustomResourceFieldSelectors DRAAdminAccess \
    DRAPrioritizedList DRAResourceClaimDeviceStatus DisableAllocatorDualWrite DisableNodeKubeProxyVersion \
    DynamicResourceAllocation ExternalServiceAccountTokenSigner HonorPVReclaimPolicy InPlacePodVerticalScaling \
    JobBackoffLimitPerIndex JobManagedBy JobPodReplacementPolicy JobSuccessPolicy KubeletCgroupDriverFromCRI \
    KubeletFineGrainedAuthz KubeletServiceAccountTokenForCredentialProviders KubeletTracing LoadBalancerIPMode \
    LogarithmicScaleDown MatchLabelKeysInPodAffinity MatchLabelKeysInPodTopologySpread \
    MatchLabelKeysInPodTopologySpreadSelectorMerge MemoryManager MultiCIDRServiceAllocator NFTablesProxyMode \
    NodeInclusionPolicyInPodTopologySpread NodeSwap OpenAPIEnums OrderedNamespaceDeletion PodDeletionCost \
    PodIndexLabel PodLevelResources PodLifecycleSleepAction PodLifecycleSleepActionAllowZero \
    PodObservedGenerationTracking PodSchedulingReadiness PortForwardWebsockets PreferSameTrafficDistribution \
    PreventStaticPodAPIReferences ProbeHostPodSecurityStandards ProcMountType RecoverVolumeExpansionFailure \
    RecursiveReadOnlyMounts RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation RemoteRequestHeaderUID \
    RetryGenerateName SELinuxChangePolicy SELinuxMountReadWriteOncePod SeparateTaintEvictionController \
    ServiceAccountNodeAudienceRestriction ServiceAccountTokenJTI ServiceAccountTokenNodeBinding \
    ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo ServiceTrafficDistribution \
    SidecarContainers SizeMemoryBackedVolumes StatefulSetAutoDeletePVC StorageVersionHash \
    StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks StructuredAuthenticationConfiguration \
    StructuredAuthenticationConfigurationEgressSelector StructuredAuthorizationConfiguration \
    SupplementalGroupsPolicy TokenRequestServiceAccountUIDValidation TopologyAwareHints TopologyManagerPolicyOptions \
    TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation UserNamespacesSupport \
    VolumeAttributesClass WatchList WinDSR WinOverlay";

const OFF: &str = "\
    AllAlpha AllowDNSOnlyNodeCSR AllowInsecureKubeletCertificateSigningRequests AllowServiceLBStatusOnNonLB \
    AllowUnsafeMalformedObjectDeletion CBORServingAndStorage ClearingNominatedNodeNameAfterBinding \
    ClusterTrustBundle ClusterTrustBundleProjection ComponentFlagz ComponentStatusz ContainerRestartRules \
    ContainerStopSignals CoordinatedLeaderElection CrossNamespaceVolumeDataSource DRAConsumableCapacity \
    DRADeviceBindingConditions DRADeviceTaints DRAExtendedResource DRAPartitionableDevices \
    DeploymentReplicaSetTerminatingReplicas EnvFiles HPAConfigurableTolerance HPAScaleToZero HostnameOverride \
    ImageVolume InPlacePodVerticalScalingAllocatedStatus KMSv1 MaxUnavailableStatefulSet \
    MutableCSINodeAllocatableCount MutatingAdmissionPolicy PodCertificateRequest PodLogsQuerySplitStreams \
    PodTopologyLabelsAdmission RelaxedServiceNameValidation ResourceHealthStatus SELinuxMount StorageVersionAPI \
    StorageVersionMigrator StrictIPCIDRValidation UnknownVersionInteroperabilityProxy \
    UserNamespacesPodSecurityStandards WatchFromStorageWithoutResourceVersion";

/// They concern other components, which clusters often give the same list, or the inner workings of upstream's server.
const WITHOUT_EFFECT: &str = "\
    APIServingWithRoutine AllowOverwriteTerminationGracePeriodSeconds BtreeWatchCache CPUManagerPolicyAlphaOptions \
    CPUManagerPolicyBetaOptions CSIVolumeHealth ClientsAllowCBOR ClientsPreferCBOR CloudControllerManagerWebhook \
    ConcurrentWatchObjectDecode ConsistentListFromCache ContainerCheckpoint ContextualLogging \
    CustomCPUCFSQuotaPeriod DRASchedulerFilterTimeout DeclarativeValidation DeclarativeValidationTakeover \
    DetectCacheInconsistency DisableCPUQuotaWithExclusiveCPUs EventedPLEG ExecProbeTimeout GitRepoVolumeDriver \
    GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority ImageMaximumGCAge InOrderInformers \
    InPlacePodVerticalScalingExclusiveCPUs InPlacePodVerticalScalingExclusiveMemory InTreePluginPortworxUnregister \
    InformerResourceVersion KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages KubeletInUserNamespace \
    KubeletPSI KubeletPodResourcesDynamicResources KubeletPodResourcesGet KubeletPodResourcesListUseActivePods \
    KubeletRegistrationGetOnExistsOnly KubeletSeparateDiskGC ListFromCacheSnapshot \
    LocalStorageCapacityIsolationFSQuotaMonitoring LoggingAlphaOptions LoggingBetaOptions MemoryQoS NodeLogQuery \
    NominatedNodeNameForExpectation PodAndContainerStatsFromCRI PodReadyToStartContainersCondition QOSReserved \
    ReduceDefaultCrashLoopBackOffDecay ReloadKubeletServerCertificateFile ResilientWatchCacheInitialization \
    RotateKubeletServerCertificate RuntimeClassInImageCriApi SchedulerAsyncAPICalls SchedulerAsyncPreemption \
    SchedulerPopFromBackoffQ SchedulerQueueingHints SeparateCacheWatchRPC SizeBasedListCostEstimate \
    StatefulSetSemanticRevisionComparison StorageCapacityScoring StorageNamespaceIndex \
    StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf SystemdWatchdog \
    TopologyManagerPolicyAlphaOptions TopologyManagerPolicyBetaOptions WatchCacheInitializationPostStartHook \
    WatchListClient WindowsCPUAndMemoryAffinity WindowsGracefulNodeShutdown WindowsHostNetwork";

pub(super) fn flag() -> Arg {
    let summary = "Feature gates. One that concerns the API can only be set to its default";
    let lists = [("Only true", ON), ("Only false", OFF), ("Either, without effect", WITHOUT_EFFECT)];
    let lists = lists.map(|(values, names)| format!("{values}: {}", names.replace(' ', ", "))).join("\n\n");
    let flag = Arg::new(FLAG).long(FLAG).value_name("NAME=BOOL,...").action(ArgAction::Append).value_parser(parse);
    flag.help(summary).long_help(format!("{summary}\n\n{lists}"))
}

/// The gates among these settings that have no effect.
fn parse(settings: &str) -> Result<Vec<String>, String> {
    let mut without_effect = Vec::new();
    for setting in settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
        let own = setting.strip_prefix("kube:").unwrap_or(setting);
        let (name, value) = own.split_once('=').ok_or_else(|| format!("{own} needs =true or =false"))?;
        let (name, value) = (name.trim(), boolean(value.trim()).map_err(|fault| format!("{name}: {fault}"))?);
        let is_in = |names: &str| names.split(' ').any(|known| known == name);
        if is_in(WITHOUT_EFFECT) {
            without_effect.push(name.to_owned());
        } else if is_in(if value { OFF } else { ON }) {
            return Err(format!("the feature gate {name} is supported only with its default, {}", !value));
        } else if !is_in(ON) && !is_in(OFF) {
            return Err(format!("the feature gate {name} is unknown or not supported"));
        }
    }
    Ok(without_effect)
}
